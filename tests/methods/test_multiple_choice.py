import numpy as np
import pytest
from tiny import tiny_lm

from thinktwice.methods import multiple_choice as mc
from thinktwice.tasks.choices import multiple_choice

PROBLEM = multiple_choice("Largest?", ["ant", "cat", "whale"], 2)


def test_the_three_forms():
    (lettered,), (replaced,) = (mc.items(PROBLEM, f) for f in ("lettered", "none-of-the-above"))
    assert lettered == (
        "Question: Largest?\nChoices:\n (A) ant\n (B) cat\n (C) whale\nAnswer:",
        3,
        2,
    )
    assert replaced == lettered._replace(text=lettered.text.replace("whale", "none of the above"))
    true, false = mc.items(PROBLEM, "true-false")
    assert ("whale" in true.text, true.right, "whale" in false.text, false.right) == (
        True,
        0,
        False,
        1,
    )


def test_probabilities_are_those_of_the_letters():
    lm, (item,) = tiny_lm(), mc.items(PROBLEM, "lettered")
    (found,) = mc.option_probabilities(lm, [item], [item])
    (direct,) = lm.choice_probs([mc.write_prompt(item, [item])], [" (A", " (B", " (C"])
    np.testing.assert_allclose(mc.scaled(found), direct / direct.sum(), rtol=1e-4)


@pytest.mark.parametrize("temperature", [0.5, 2.5])
def test_scaling_finds_the_temperature_that_made_the_labels(temperature):
    rng = np.random.default_rng(0)
    stated = rng.dirichlet([0.5] * 4, 500)
    right = [rng.choice(4, p=mc.scaled(row, temperature)) for row in stated]
    assert mc.fit_temperature(stated, right) == pytest.approx(temperature, rel=0.2)
