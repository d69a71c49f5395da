"""Fill in index.html, which needs no other file and no network."""

import base64
import json
import math
from collections import Counter
from collections.abc import Mapping

import jinja2

from thinktwice.report import formats, questions, user_summary
from thinktwice.report.claims import VERDICTS
from thinktwice.report.contents import Contents
from thinktwice.report.studies import CHAPTERS

MARK = '<meta name="generator" content="thinktwice">'


def render_page(contents: Contents, pngs: Mapping[str, bytes]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("thinktwice.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["json"] = lambda value: json.dumps(value, indent=2, ensure_ascii=False)
    environment.tests["nan"] = math.isnan
    verdicts = Counter(row.verdict for row in contents.findings)
    template = environment.get_template("user.html" if contents.is_users else "ledger.html")
    return template.render(
        mark=MARK,
        contents=contents,
        manifest=contents.run.manifest,
        settings=contents.run.settings,
        chapters=CHAPTERS,
        tally={verdict: verdicts[verdict] for verdict in VERDICTS if verdicts[verdict]},
        has_pocket=any(section.case.model == "pocket" for section in contents.sections),
        images={name: base64.b64encode(png).decode() for name, png in pngs.items()},
        readable=formats.readable,
        transcripts=questions.transcripts,
        summary=user_summary,
    )
