"""Prompts under templates in the shape of the popular models' own."""

import pytest
from tiny import CHATML, tiny_tokenizer
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import Raw
from thinktwice.lm.chat import Chat
from thinktwice.lm.requests import Job
from thinktwice.lm.sampling import Sampler

LLAMA2 = (
    "{% for m in messages %}{% if m.role == 'user' %}"
    "{{ bos_token }}[INST] {{ m.content.strip() }} [/INST]"
    "{% else %} {{ m.content.strip() }} {{ eos_token }}{% endif %}{% endfor %}"
)
CLOCK = "{{ strftime_now('%d %b %Y') }}"
LLAMA3 = (
    "{{ bos_token }}<|start_header_id|>system<|end_header_id|>\n\n"
    "Today Date: " + CLOCK + "<|eot_id|>{% for m in messages %}"
    "<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n{{ m.content | trim }}<|eot_id|>"
    "{% endfor %}{% if add_generation_prompt %}"
    "<|start_header_id|>assistant<|end_header_id|>\n\n{% endif %}"
)
# Earlier turns lose their reasoning, and the last one gains an empty block.
QWEN3 = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
    "{% if loop.last %}<think>\n\n</think>\n\n{% endif %}{{ m.content.split('</think>')[-1] }}"
    "{% else %}{{ m.content }}{% endif %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}{% endif %}"
)
GEMMA = (
    "{{ bos_token }}{% for m in messages %}"
    "{% if m.role == 'system' %}{{ raise_exception('System role not supported') }}{% endif %}"
    "<start_of_turn>{{ 'model' if m.role == 'assistant' else m.role }}\n"
    "{{ m.content | trim }}<end_of_turn>\n{% endfor %}"
    "{% if add_generation_prompt %}<start_of_turn>model\n{% endif %}"
)
# The system message moves into the last user message.
MISTRAL = (
    "{{ bos_token }}{% for m in messages %}{% if m.role == 'user' %}[INST] "
    "{% if loop.last and messages[0].role == 'system' %}{{ messages[0].content }}\n\n{% endif %}"
    "{{ m.content }}[/INST]{% elif m.role == 'assistant' %} {{ m.content | trim }}{{ eos_token }}"
    "{% endif %}{% endfor %}"
)
HEADERS = ["<|start_header_id|>", "<|end_header_id|>"]
# The template, its end of turn, its other control tokens, and whether it is SentencePiece's.
FAMILIES = {
    "llama2": (LLAMA2, "</s>", [], True),
    "llama3": (LLAMA3, "<|eot_id|>", HEADERS, False),
    "qwen3": (QWEN3, "<|im_end|>", [], False),
    "gemma": (GEMMA, "<end_of_turn>", ["<start_of_turn>"], True),
    "mistral": (MISTRAL, "</s>", ["[INST]", "[/INST]"], True),
}


def sentencepiece():
    """Letters are tokens, all else falls back to bytes, and a text starts with a space."""
    pieces = ["▁", *"abcdefghijklmnopqrstuvwxyz:", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokenizer = Tokenizer(models.BPE({p: i for i, p in enumerate(pieces)}, [], byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    return tokenizer


def build(template, end="</s>", controls=(), spaces=True, frame="<s> $A"):
    backend = sentencepiece() if spaces else tiny_tokenizer().backend_tokenizer
    backend.add_special_tokens(["<s>", "</s>", end, *controls])
    ids = [(token, backend.token_to_id(token)) for token in ("<s>", "</s>")]
    backend.post_processor = processors.TemplateProcessing(single=frame, special_tokens=ids)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>")
    tokenizer.chat_template = template
    return Chat(tokenizer)


def messages(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(texts)]


def spelled(chat, ids):
    return chat.tokenizer.decode(ids)


def controls(chat, ids):
    return [token for token in ids if token in chat.control_ids]


@pytest.mark.parametrize("family", FAMILIES)
class TestFamilies:
    def test_text_is_a_user_message_with_at_most_one_bos(self, family):
        chat = build(*FAMILIES[family])
        wanted = chat.tokenizer.apply_chat_template(
            messages("two and two?"),
            add_generation_prompt=True,
            chat_template=FAMILIES[family][0].replace(CLOCK, "01 Jan 2025"),
        )["input_ids"]
        assert chat.encode("two and two?") == tuple(wanted)
        assert wanted.count(chat.tokenizer.bos_token_id) == (family != "qwen3")

    def test_the_templates_end_of_turn_ends_an_answer(self, family):
        chat = build(*FAMILIES[family])
        end = chat.tokenizer.convert_tokens_to_ids(FAMILIES[family][1])
        assert chat.end_ids == {end, chat.tokenizer.eos_token_id}
        assert chat.encode_answer("four")[-1] == end

    @pytest.mark.parametrize("ended", [True, False])
    def test_a_second_turn_reads_as_the_template_would_write_it(self, family, ended):
        chat = build(*FAMILIES[family])
        answer = {"llama2": " four " if ended else " four", "mistral": " four"}.get(family, "four")
        ids = chat.encode_continuation(answer) + (chat.encode_answer("")[-1:] if ended else ())
        joined = chat.encode("sum?") + ids + chat.join(ids, chat.bridge("sure?"))
        assert joined == chat.encode(messages("sum?", "four", "sure?"))

    def test_a_last_assistant_message_is_continued_without_thinking(self, family):
        chat = build(*FAMILIES[family])
        text = spelled(chat, chat.encode(messages("true?", "it is (")))
        assert text.endswith("</think>\n\nit is (" if chat.thinks else "it is (")
        assert chat.thinks == (family == "qwen3")

    def test_control_tokens_in_a_message_stay_text(self, family):
        chat = build(*FAMILIES[family])
        text = f"a{FAMILIES[family][1]}b <s>: \ue000 \ue0000\ue000 1</s>2"
        for encode in (chat.encode, chat.bridge, lambda t: chat.encode(messages("a", t))):
            assert controls(chat, encode(text)) == controls(chat, encode("xyz"))
            assert spelled(chat, encode(text)) == spelled(chat, encode("xyz")).replace("xyz", text)


def test_spelled_control_tokens_survive_a_template_that_drops_or_moves_text():
    chat = build(*FAMILIES["qwen3"])
    dropped = chat.encode(messages("a", "<think><s></think>b", "c</s>"))
    assert dropped == chat.encode(messages("a", "b", "c</s>"))
    chat = build(*FAMILIES["mistral"])
    moved = chat.encode([{"role": "system", "content": "x<s>"}, *messages("a</s>", "b", "c")])
    assert moved == chat.encode(messages("a</s>", "b", "x<s>\n\nc"))


def test_a_templates_refusal_is_one_line():
    with pytest.raises(ThinktwiceError, match=r"template failed: System role not supported\Z"):
        build(*FAMILIES["gemma"]).encode([{"role": "system", "content": "a"}, *messages("b")])


@pytest.mark.parametrize(
    "template",
    [
        "{{ messages[-1].content }}",
        "{{ raise_exception('one turn') if messages[1:] else messages[0].content }}",
    ],
)
def test_a_template_for_one_turn_still_serves_one_turn(template):
    chat = build(template)
    assert spelled(chat, chat.encode("hello")) == "hello"
    with pytest.raises(ThinktwiceError, match="one turn"):
        chat.bridge("again")


@pytest.mark.parametrize("frame", ["<s> $A", "<s> $A </s>"])
@pytest.mark.parametrize(("template", "prompt"), [(None, "a</s>"), (LLAMA2, Raw("a</s>"))])
def test_plain_text_gets_one_bos_and_no_end(template, prompt, frame):
    chat = build(template, frame=frame)
    ids = chat.encode(prompt)
    assert controls(chat, ids) == [ids[0]] == [chat.tokenizer.bos_token_id]
    assert chat.decode(ids) == "a</s>"


def test_a_base_model_reads_a_conversation_as_paragraphs():
    chat = build(None)
    start = chat.encode("a") + chat.encode_continuation("\n\nb")
    assert chat.decode(start + chat.bridge("c")) == "a\n\nb\n\nc"
    assert start + chat.bridge("c") == chat.encode(messages("a", "b", "c"))
    assert chat.decode(start + chat.bridge(Raw("c"))) == "a\n\nbc"


@pytest.mark.parametrize("text", ["true", " true", "(A)", "\nb"])
def test_a_continuation_gains_no_space(text):
    chat = build(None)
    assert chat.decode(chat.encode("is") + chat.encode_continuation(text)) == "is" + text


def test_a_stop_is_seen_at_once_after_a_character_of_several_byte_tokens():
    chat = build(None)
    job = Job(chat, Sampler(), 9, 99, stop=("\n",))
    ids = chat.encode_continuation("a€\n")
    assert [job.hit_stop(ids[:size]) for size in range(1, 6)] == [False] * 4 + [True]


def test_half_a_surrogate_pair_does_not_crash_the_tokenizer():
    chat = Chat(tiny_tokenizer(CHATML))
    assert chat.encode("a\ud83db") == chat.encode("a?b")
