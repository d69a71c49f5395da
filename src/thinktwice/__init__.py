"""Can a language model tell when it is wrong, and do something about it?"""
