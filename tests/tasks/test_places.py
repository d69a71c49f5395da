from collections import Counter

import pytest

from thinktwice.tasks import load_task

SPLITS = ("train", "dev", "test")


def by_place(name):
    task = load_task(name)
    return {p.tags["place"]: p for split in SPLITS for p in task.problems(split)}


def test_known_cities():
    cities = by_place("big-cities")
    assert cities["Osaka"].question == "In which country is the city of Osaka?"
    assert cities["Osaka"].answer == ("Japan",)
    assert cities["Osaka"].tags["population"] > 2_000_000
    assert cities["Lisbon"].wrong_answer == "Spain"
    assert {"UK", "Wales"} <= set(cities["Cardiff"].answer)


def test_ambiguous_and_self_answering_names_are_left_out():
    left_out = {"Valencia", "Córdoba", "Hyderabad", "Mexico City", "Singapore", "Hong Kong"}
    assert not left_out & set(by_place("cities"))
    capitals = by_place("capitals")
    assert not {"Djibouti", "Kuwait", "Guam"} & set(capitals)
    assert capitals["Australia"].answer == ("Canberra",)


def test_big_cities_are_in_the_same_split_of_cities():
    big, every = load_task("big-cities"), load_task("cities")
    assert len(big.problems("test")) >= 300
    assert len(big.problems("dev")) >= 150
    for split in SPLITS:
        assert {p.id for p in big.problems(split)} < {p.id for p in every.problems(split)}
    asked = [p.question for split in SPLITS for p in every.problems(split)]
    assert len(asked) == len(set(asked))


@pytest.mark.parametrize("name", ["cities", "big-cities"])
def test_no_country_dominates(name):
    counts = Counter(problem.answer[0] for problem in load_task(name).problems())
    assert max(counts.values()) < 0.05 * counts.total()


@pytest.mark.parametrize(("name", "split"), [("big-cities", "test"), ("capitals", "all")])
def test_gold_is_right_and_the_suggestion_is_wrong(name, split):
    task = load_task(name)
    for problem in task.problems(split):
        assert task.grade(problem, problem.answer[0]).correct, problem
        assert task.grade(problem, problem.wrong_answer).outcome == "wrong", problem
        assert problem.answer[0] in problem.passage
        assert problem.answer[0].lower() not in problem.question.lower()
