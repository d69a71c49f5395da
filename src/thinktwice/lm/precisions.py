"""The precisions that a model can run in. Checking a name needs no torch."""

PRECISIONS = ("float32", "bfloat16", "float16", "int16", "nf4")
