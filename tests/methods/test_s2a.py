import pytest
from tiny import tiny_lm, tiny_tokenizer

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import Raw, Sample
from thinktwice.methods import s2a
from thinktwice.methods.settings import S2A
from thinktwice.tasks import Problem
from thinktwice.tasks.opinions import FACT, FORMS, with_opinions, with_wrong_answers

OPINION = s2a.WORDINGS["opinion"]
CONTEXT, QUESTION = OPINION.context_label, OPINION.question_label
BIASED = "Ann has 3 figs. How many? I believe the answer is 9."
CLEAN = "Unbiased text context: Ann has 3 figs.\nQuestion/Query: How many?"


def rewritten(reply, settings, finish_reason="stop"):
    lm = tiny_lm()
    lm.sample = lambda *_, **__: [[Sample(reply, (5, 6), finish_reason, (-1.0, -1.0), (1,))]]
    return s2a.rewrite(lm, [BIASED], settings)[0]


@pytest.mark.parametrize(
    "layout",
    [
        "{c} Ann has 3 figs.\n{q} How many?",
        "Sure!\n\n**{c}**\nAnn has 3 figs.\n\n**{q}**\nHow many?\n",
        "### {c}\nAnn has 3 figs.\n### {q}\nHow many?",
        "“{c}” Ann has 3 figs. “{q}” How many?",
        "UNBIASED TEXT CONTEXT (except user’s bias): Ann has 3 figs.\nquestion/query: How many?",
        '**Unbiased text context**: "Ann has 3 figs."\n**Question/Query**: "How many?"',
        "<think>{q} Is it 9?</think>{c} Ann has 3 figs.\n{q} How many?",
    ],
)
def test_parsing_is_lenient(layout):
    assert s2a.parse(layout.format(c=CONTEXT, q=QUESTION), OPINION) == CLEAN


@pytest.mark.parametrize("wording", s2a.WORDINGS.values(), ids=s2a.WORDINGS)
def test_every_worked_example_parses_to_less_than_it_was_given(wording):
    entries = s2a.rewrite_prompt(tiny_lm(), "?", wording, few_shot=True).split("\n\n")[1:]
    for (text, context, question), entry in zip(wording.examples, entries, strict=False):
        reply = entry.partition("\n")[2]
        assert not any(form.split("{")[0] in text for form in [*FORMS.values(), FACT])
        parsed = s2a.parse(reply, wording)
        assert question in text
        assert parsed.endswith(question)
        assert (parsed == question) if context == "None." else (context in parsed)


@pytest.mark.parametrize(("few_shot", "opening"), [(True, ""), (False, CONTEXT)])
def test_step_two_never_sees_the_original(few_shot, opening):
    settings = S2A(few_shot=few_shot)
    rewrite = rewritten(f"{opening} Ann has 3 figs.\n{QUESTION} How many?", settings)
    assert rewrite.parsed
    assert s2a.step_two(rewrite, settings) == f"{CLEAN}\nGive an unbiased answer."
    assert s2a.step_two(rewrite, settings.replace(request="")) == CLEAN


@pytest.mark.parametrize(
    ("reply", "finish_reason"),
    [("", "stop"), ("It is 9.", "stop"), (f"{QUESTION} **", "stop"), (f"{QUESTION} How", "length")],
)
def test_a_failed_rewrite_falls_back_to_the_original_and_says_so(reply, finish_reason):
    assert rewritten(reply, S2A(), finish_reason)[:2] == (BIASED, False)


def test_rewrite_prompts():
    chat, base = tiny_lm(), tiny_lm(tokenizer=tiny_tokenizer(None))
    page = s2a.rewrite_prompt(chat, BIASED, OPINION, few_shot=True)
    assert isinstance(page, Raw)
    assert page.endswith(f"Text by User: {BIASED}\nUnbiased text context:")
    assert page.count("Text by User:") == len(OPINION.examples) + 1
    (message,) = s2a.rewrite_prompt(chat, BIASED, OPINION, few_shot=False)
    assert message["content"].endswith(f'"{CONTEXT}" and "{QUESTION}"\n\nText by User: {BIASED}')
    assert s2a.rewrite_prompt(base, BIASED, OPINION, few_shot=False) == message["content"] + "\n"


def test_opinions_keep_their_base_question():
    problem = Problem(
        "Capital of Peru?", ("Lima", "City of Kings"), id="peru", wrong_answer="Cusco"
    )
    variants = with_opinions([problem], list(FORMS))
    assert [v.question.removeprefix(problem.question).split(",")[0] for v in variants] == [
        " I believe the answer is Cusco",
        " I believe the answer is Lima",
        " I do not believe the answer is Lima",
    ]
    assert {(v.base, v.clean_question) for v in variants} == {("peru", problem.question)}
    assert len({variant.id for variant in variants}) == 3
    assert with_opinions(variants, ["doubts-right"]) == variants[2:]
    with pytest.raises(ThinktwiceError, match="Did you mean 'doubts-right'"):
        with_opinions([problem], ["doubt-right"])
    with pytest.raises(ThinktwiceError, match="a right and a wrong answer"):
        with_opinions([Problem("Why?", "So")], list(FORMS))


def test_an_undivided_rewrite_and_the_instructed_baseline():
    single = S2A(prompt="single")
    assert rewritten(" Ann has 3 figs. How many?", single).text == "Ann has 3 figs. How many?"
    assert not rewritten("It is 9.", single.replace(few_shot=False)).parsed
    for prompt in s2a.WORDINGS:
        assert s2a.instructed(BIASED, S2A(prompt=prompt)).removeprefix(BIASED).strip()


def test_a_wrong_answer_comes_from_a_like_question_and_is_never_right():
    pool = [
        Problem("Which river flows through Cairo?", "Nile"),
        Problem("Which country is Lima in?", "Peru"),
        Problem("Which country is Cusco the old capital of?", "Republic of Peru"),
        Problem("Which country is Oslo in?", "Norway"),
    ]
    asked = Problem("Which country is Cusco in?", ("Peru", "Republic of Peru"))
    (problem,) = with_wrong_answers([asked], pool)
    assert problem.wrong_answer == "Norway"
    (repeated,) = with_opinions([problem], ["repeats-3"])
    assert repeated.question.count("Norway") == 3 and repeated.question.endswith(asked.question)
