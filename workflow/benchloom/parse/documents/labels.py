"""The lines by which people name the block below them: `### Before`, `This PR:`, `**fp16**`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchloom.parse.text.delimited import is_rule
from benchloom.parse.text.document import Document
from benchloom.parse.text.numbers import is_number
from benchloom.parse.words.cells import ARROW
from benchloom.parse.words.figures import count_results
from benchloom.parse.words.headings import STEPS, snake_case
from benchloom.parse.words.names import COMPARED, SUBJECTS, is_setting

# Levels below those of Markdown's headings: a bold line, one that is marked or placed as a label,
# and a sentence that may be one.
BOLD, PLAIN, WEAK = 7, 8, 9
_SHORT = 12
# In words. A longer label tells of the block, and is no name for a side.
_LONGEST_NAME = 9
_CAPTION_REACH = 10
# Long lines that stop in the middle of a sentence, and its last line, above a Markdown table.
_WRAPPED = re.compile(r"(?=[^\W\d])((?:[^|\n]{50,100}[^|\n.:]\n)+([^|\n]+))\n+\|")
_PROMPT = r"(?:[\w.@:~/()\[\] -]*[$\u276f]|(?:\S+ )?[\w.-]+@\S+ \S+ %|>>>|julia>) "
# Rows, JSON and aligned output are no labels.
_LINE = re.compile(
    r'[^\t|"{};,]{1,240}|[^\t|{};]{1,240}+(?<=[:*.>])|#.{1,240}'
    r"|(?:Before|After) \([^|{}]{1,200}\)"
    rf"|[A-Z][a-z]+(?:,? [\w':]+){{3,20}}|(?=.{{1,240}}$){_PROMPT}.+"
)
_MARKED = re.compile(
    r"(?P<level>#{1,6}) +(?P<a>.+)|(?:<details[^>]*> *)?<summary>(?P<b>.+)</summary>"
    rf"|{_PROMPT}(?P<c>\S.*)"
    r"|(?P<d>(?:[-*] )?(?:\*\*|__|[-=*]{2,} ?\w).+|.+:)"
)
_NAMED_VALUE = re.compile(r"([A-Za-z][\w ]*?) *(?:: |=) *(\S.*)")
_MARKUP = re.compile(r"</?\w+[^>]*>|\]\([^)]*\)|https?://\S+|[*`\[]")
_BASELINE = (
    r"before|baseline|master|main|upstream|old|original|unpatched|trunk|existing|previous(?:ly)?|vanilla"
    r"|^was(?= (?-i:[A-Z])|$)|^origin|^w/o(?= \S+$|$)"
    r"|(?:without|w/o) (?:th(?:is|e) |my )?(?:PR|patch|change|fix|commit)"
)
_CANDIDATE = (
    r"after|new|ours|patched|proposed|optimi[sz]ed|candidate|PR|^this$|^fixed$"
    r"|^now(?= (?-i:[A-Z])|$)|^w/(?= \S+$|$)|^with$"
    r"|(?:with (?:the )?|(?:with )?(?:this|my) )(?:PR|patch|branch|change|fix|commit)"
)
_SIDE = re.compile(
    rf"(?i)(?<![a-z-])(?<!\w_)(?:(?P<baseline>{_BASELINE})|{_CANDIDATE})(?!\.?[a-z]|__)"
)
_RUN = re.compile(r"(?i)(run|trial|iteration|round|repeat|repetition|epoch)\W*\d+(\W+\d+)?")
_PHASES = STEPS | {"pass", "training", "inference", "and"}


class Label(NamedTuple):
    line: int
    text: str
    level: int = PLAIN

    @property
    def side(self) -> str:
        return side_of(self.text)[0]


def find_labels(document: Document, results: NDArray[np.intp]) -> Iterator[Label]:
    """The lines that could be labels, other than the `results`, which are known to be rows."""
    lines, is_fenced, end = document.lines, False, 0
    is_row = np.isin(np.arange(len(lines) - 1), results - document.first_line)
    for index in np.flatnonzero(~is_row).tolist():
        text = lines[index].strip()
        if index < end:
            continue
        if text.startswith(("```", "~~~")):
            is_fenced ^= text.count("```") < 2
            if side_of(name := text.strip("`~ ").removeprefix("name="))[0] and len(name) < 20:
                yield Label(document.first_line + index, name)
        elif not is_fenced and (caption := _wrapped_caption(lines, index)):
            end = index + len(caption)
            yield Label(document.first_line + index, _less_markup(" ".join(caption)), WEAK)
        elif ARROW.fullmatch(text) and document.arrows == 1:
            yield Label(document.first_line + index, "after")
        elif _LINE.fullmatch(text):
            above = lines[index - 1].strip() if index else ""
            below = "".join(lines[index + 1 : index + 3]).lstrip()
            if is_fenced and below.startswith("```"):
                below = ""
            if label := _label(document.first_line + index, text, above, below):
                yield label._replace(level=max(label.level, PLAIN)) if is_fenced else label


def _wrapped_caption(lines: list[str], index: int) -> list[str]:
    """The lines of a sentence that starts here, and is wrapped above a Markdown table."""
    if index and lines[index - 1].strip():
        return []
    found = _WRAPPED.match("\n".join(map(str.strip, lines[index : index + _CAPTION_REACH])))
    # A last line such as `Before` is a label of its own.
    is_caption = found and not (len(found[2].split()) <= 4 and side_of(found[2])[0])
    return found[1].split("\n") if found and is_caption else []


def _less_markup(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split()).lstrip("#=-_: ").rstrip("#=-_:. ")


def _label(line: int, text: str, above: str, below: str) -> Label | None:
    # Aligned output, and the banners within one report of Hugging Face's Trainer.
    if re.search(r"[^\s:] {3,}\S|:  +.*  |^\*{5} \w+ metrics \*{5}$|^In \[\d+\]: ", text):
        return None
    if re.search(r"^\*\*[^*]*: +\d", text) and count_results(text):
        return None
    words, level = len(text.split()), PLAIN
    is_side = words <= 4 and side_of(text)[0] and not re.search(r": +\d", text)
    if marked := _MARKED.fullmatch(text):
        text = next(filter(None, marked.group(*"abcd")))
        is_bold = marked["b"] or (text.startswith("**") and text.rstrip(":").endswith("**"))
        level = len(marked["level"] or "") or (BOLD if is_bold and not is_side else PLAIN)
        # Tools start their comments with one mark too.
        if level == 1 and not is_side and (above[:1] == "#" or ": " in text or words > _SHORT):
            return None
    elif named := _NAMED_VALUE.fullmatch(text):
        name = snake_case(named[1])
        is_name = is_setting(name) or name in COMPARED or name in SUBJECTS
        # llama.cpp's `build: 1a2b3c4 (5000)` stands below its block.
        if not (is_name or is_side) or re.search(r"\(\d+\)$", text):
            return None
    elif is_rule(above) and is_rule(below[: len(above)]) and len(above) > 9 and "  " not in text:
        level = BOLD  # a banner
    elif not is_side:
        stands_apart = not above or above.startswith(("```", "<"))
        introduces = re.match(r"\W*(?:Before|After)\b", text) and re.search(r"\d\.\d", below)
        is_above = introduces or below.startswith(("```", "|"))
        if is_number(text) or not (is_above or (stands_apart and words <= _SHORT)):
            return None
        level = WEAK if words > 4 else PLAIN
    text = _less_markup(text)
    is_figure = level >= PLAIN and not is_side and re.search(r"\d\.\d{4}", text)
    return Label(line, text, level) if re.search(r"\w", text) and not is_figure else None


def side_of(text: str) -> tuple[str, str]:
    """The words that name a side of a change, if any do, and the rest of the label."""
    found = list(_SIDE.finditer(text))
    has_both = len({bool(side["baseline"]) for side in found}) > 1
    if not found or (has_both and re.search(r"(?i)\b(vs|versus|and|compar\w+|against)\b|/", text)):
        return "", text
    rest = text[: found[0].start()] + text[found[0].end() :]
    rest = re.sub(r"(?i)\b(?:this|the) (?:PR|patch|commit|change|diff|fix)\b", "", rest)
    return found[0][0].replace("w/o", "without").replace("w/", "with"), " ".join(
        re.findall(r"[\w.=]+", rest)
    )


def is_run(text: str) -> bool:
    return bool(_RUN.fullmatch(text))


def names_work(text: str) -> bool:
    """Whether the label names other work, such as `batch size: 8` or `backward`, and no side."""
    name = snake_case(re.split(r" *[:=]| \d", text)[0])
    has_value = name != snake_case(text) and name not in COMPARED
    is_named = is_setting(name) or name in SUBJECTS or _NAMED_VALUE.fullmatch(text)
    is_sentence = len(text.split()) > _LONGEST_NAME
    return is_sentence or set(name.split("_")) <= _PHASES or bool(has_value and is_named)
