"""A text cleared of what terminals, logs and web pages put around it. Lines keep their numbers."""

import re

from benchloom.parse.logs.prefixes import less_prefixes
from benchloom.parse.text.document import has_any
from benchloom.parse.text.html_tables import less_html

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# tqdm's, with a total or without. What a program prints next may follow on the same line.
_PROGRESS_BAR = re.compile(
    r"^.*(?:\d%\|[^|\n]*\| *[\d.]+\w*/[\d.]+\w*(?: \[[^\]\n]*\]?|$)|\dit \[\d+:\d\d[^\]\n]*\])",
    re.MULTILINE,
)
_OTHER_BAR = re.compile(r"^.*(?:\d+/\d+ +\[[=>.]{10,}\]|━{10}[━╸╺]* +\d).*", re.MULTILINE)
# A browser copies each line of a gist as a table row with an empty second cell.
_GIST_ROW = re.compile(r"^\| ([^|\n]*?) ?\|(?: \|)? *$", re.MULTILINE)
_TABLE_RULE = re.compile(r"\|? ?:?-+:? ?(?:\| ?:?-+:? ?)+\|? *")
_NVIDIA_SMI = re.compile(
    r"\| NVIDIA-SMI .*(?:\n[|+].*)*(?:\s+\+-+\+\n\| Processes.*(?:\n[|+].*)*)?"
)
# A browser makes a link of any number in a job's log that is also its line's.
_LINKED_NUMBER = re.compile(r"\[(\d+)\]\(https:[^()\s]*\)")
_MOST_FOLDS = 4
_PIPED_LINES = re.compile(r"(?:^\|.*\n?)++", re.MULTILINE)


def less_colours(text: str) -> str:
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return text if text.isascii() else text.replace("\ufeff", "").replace("\xa0", " ")


def clean(text: str, sketch: str | None = None) -> str:
    """The cleared text. Prefixes are learned from the `sketch` of a long one, which is quicker."""
    text, sketch = less_colours(text), sketch and less_colours(sketch)
    text = less_html(text)
    if has_any(text, "](https:"):
        text = _LINKED_NUMBER.sub(r"\1", text)
    text = less_prefixes(text, sketch or text)
    if has_any(text, "%|", "it ["):
        text = _PROGRESS_BAR.sub("", text)
    if has_any(text, "[=", "━ "):
        text = _OTHER_BAR.sub("", text)
    if "| NVIDIA-SMI" in text:
        text = _NVIDIA_SMI.sub(lambda found: "\n" * found[0].count("\n"), text)
    if has_any(text, "-|", "- |", ":|"):
        text = _rejoin_rows(text)
    if has_any(text, " | |"):
        text = _PIPED_LINES.sub(_less_gist_frame, text)
    return text


def _rejoin_rows(text: str) -> str:
    """Join the lines into which a commit message has folded the rows of a Markdown table."""
    lines = text.split("\n")
    rules = [line.rstrip() if _TABLE_RULE.fullmatch(line) else "" for line in lines]
    rule = ""
    for start, line in enumerate(lines if any(rules) else ()):
        ends = range(start + 1, min(start + 1 + _MOST_FOLDS, len(lines)))
        rule = next((rules[end] for end in ends if rules[end]), rule)
        is_short = 50 < len(line) < 82 and 0 < line.count("|") <= rule.count("|") - 1
        for end in ends if is_short and (line[0] == "|") == (rule[0] == "|") else ():
            row = " ".join(lines[start : end + 1]).rstrip()
            is_whole = row.count("|") == rule.count("|") and (row[-1] == "|") == (rule[-1] == "|")
            if is_whole and not rules[end]:
                lines[start : end + 1] = [""] * (end + 1 - start)
                # A header must stay just above its rule.
                place = next((at - 1 for at in ends if end < at < end + 3 and rules[at]), start)
                lines[place] = row
                break
    return "\n".join(lines)


def _less_gist_frame(block: re.Match[str]) -> str:
    """The lines without a gist's frame, if nearly all have it: a table has few such rows."""
    text, count = _GIST_ROW.subn(r"\1", block[0])
    return text if count * 10 >= block[0].count("\n") * 9 else block[0]
