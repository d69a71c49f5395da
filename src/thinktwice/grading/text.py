"""Short free-text answers, compared with a list of aliases."""

import re
import unicodedata
from collections.abc import Sequence

from thinktwice.grading.statements import WINDOW, final_answer


def key(text: str) -> str:
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    words = re.findall(r"\w+[+#]*", text.casefold())
    return " ".join([word for word in words if word not in ("a", "an", "the")] or words) or text


def extract(text: str, cut_off: bool) -> str | None:
    return final_answer(
        text,
        cut_off=cut_off,
        read=lambda statement, _: statement.text.strip(" *.\n") or None,
        conclude=lambda prose: prose.strip()[:WINDOW].strip(" *.\n") or None,
    )


def matches(answer: str, aliases: Sequence[str]) -> bool:
    return any(f" {key(alias)} " in f" {key(answer)} " for alias in aliases)
