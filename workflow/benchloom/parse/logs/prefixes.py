"""What a log puts before each line, told by its repeating on lines that are otherwise unlike.

A table's first column repeats too, but only on rows. A prefix also stands before the header.
"""

import re
from itertools import pairwise
from os.path import commonprefix

from benchloom.parse.text.document import has_any

_LEVEL = r"(?:INFO|DEBUG|WARNING|WARN|ERROR)"
_CLOCK = r"\d\d:\d\d:\d\d(?:\.\d+|,\d{3}(?=[ \]]))?(?:Z|[+-]\d\d:?\d\d)?"
_TIME = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ]|\d\d[-/]\d\d[ ]|[A-Z][a-z]{{2}}[ ][ \d]\d[ ])?{_CLOCK}"
# A message of several lines has its prefix on the first alone, so there it cannot be learned.
_STAMP = re.compile(
    rf"""^(?:(?:
        \[[^\]\n]{{0,30}}{_CLOCK}[^\]\n]{{0,60}}\] | \[(?:rank|default)[ ]?\d+\]:?
        | (?:{_LEVEL}[ ]|[IWE]\d{{4}}[ ])?{_TIME}(?=[ ]|$) | {_LEVEL}:[\w.]+:
        | [IWE]\d{{4}}[ ]\d{{6}}\.\d+(?=[ ])
    )(?:[ ]-[ ][\w.]+(?=[ ]-[ ]{_LEVEL}))?
    (?:[ ](?:[-|][ ])?(?:\[{_LEVEL}\]|{_LEVEL}\b)(?::|[ ]+[-|](?=[ ]\S+:\d)|[ ]-(?=[ ]|$))?)?
    (?:(?:[ ]+\d+)?[ ]\[?[\w./:-]+[a-z]:\d+(?:\]|[ ][-|](?=[ ]|$)))?[ ]?)+""",
    re.MULTILINE | re.VERBOSE,
)
# Fields that hold a time, and then levels or places in the source, whatever their keys.
_LOGFMT = re.compile(
    rf"""^(?:\w+=(?i:{_LEVEL})[ ]+)?\w+="?{_TIME}"?
    (?:[ ]+\w+="?(?:(?i:{_LEVEL})|[\w./-]+[a-z]:\d+)"?(?=[ ]|$))*
    [ ]*(?:(?:msg|message)=(?:"([^"\n]*)")?)?""",
    re.MULTILINE | re.VERBOSE,
)
# Most files have neither, and plain searches are far quicker than patterns.
_OF_STAMPS = (":", "[rank", "[default")
_OF_PREFIXES = " ]:>"

# How many characters of a line are looked at, and how many lines above it.
_REACH, _NEAR = 200, 50
# In a shape, every number is 0, every gap one space, and every level INFO.
_CUT = re.compile(r"\S |[\]:>](?![ :])")
_ENDS_AS_PREFIX = re.compile(r"(?:[\])>:]| [-|]|^//|^#0 0\.0|INFO|0:0:0(?:[.,]0)?Z?)$")
_IS_STAMPED = re.compile(r"0:0:0|INFO|^\[ ?0\.0\]|\.\w+:0:$")
_INSIDE = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|0:0:0,0|:0\]|^[^\t]+\t[^\t]+\t(?=0-0-0T)")
_OF_CONTENT = re.compile(r"""["'{}()\[\],;=\t]|^[-|*+=─-╿]|^#(?!0)|(?:#|::)$""")
_LINE_NUMBER = re.compile(r"^ {1,5}\d{1,5}\t", re.MULTILINE)
_SETTING = re.compile(r"(?i)(?<!pid)(?<!ip)=|(?<![a-z])(batch|bs|size|len|seq|dim|[nmk])[ _:]?0")
_FIGURE = re.compile(r"(?<![\w.=/(\[-])0(?![\w-])|0\.0")
_FAILURE = re.compile(r"(?i)oom|err|fail|skip|n/a|nan|none|not |out of|time ?out|[ |,]-+[ |,]*$")
_JSON = re.compile(r' *(?:\[?\{|"[^"]*": )')
_EPOCH = re.compile(r"1[4-9]\d{8}(?:\d{3})*")
_NAME = re.compile(r" *[^\W\d]")
_QUANTITY = re.compile(r"0(?:[.,]0)?(?: ± 0(?:[.,]0)?)? ?[A-Za-zµμ%/]* ?")


def less_prefixes(text: str, sample: str) -> str:
    if text.startswith("     1\t"):  # `cat -n`
        text, sample = _LINE_NUMBER.sub("", text), _LINE_NUMBER.sub("", sample)
    if "=" in sample and _LOGFMT.search(sample):
        text, sample = (_LOGFMT.sub(r"\1", each) for each in (text, sample))
    if any(mark in sample for mark in _OF_PREFIXES) and (learned := _learn(sample.split("\n"))):
        either = "|".join(map(_as_regex, sorted(learned, key=len, reverse=True)))
        text = re.sub(rf"(?m)^ *(?:{either})", "", text)
        sample = text
    is_stamped = has_any(sample, *_OF_STAMPS) and _STAMP.search(sample)
    return _STAMP.sub("", text) if is_stamped else text


def _shape(line: str) -> str:
    text = re.sub(r"\d+", "0", line[:_REACH].strip(" "))
    return re.sub(" +", " ", re.sub(_LEVEL, "INFO", text)) + " "


def _as_regex(prefix: str) -> str:
    text = re.escape(prefix.rstrip(" ")).replace("0", r"\d+").replace("\\ ", " +")
    is_whole_word = prefix.endswith(" ") and not prefix.endswith((": ", "] "))
    return text.replace("INFO", _LEVEL) + ("(?: |$)" if is_whole_word else " ?")


def _learn(lines: list[str]) -> set[str]:
    shapes = list(map(_shape, lines))
    # The prefixes under each header. Several under one say whose results follow, and must stay.
    found: dict[str, set[str]] = {}
    tried = set()
    for index, pair in enumerate(pairwise(shapes), 1):
        if pair[0][0] == pair[1][0] != " " and pair not in tried:
            tried.add(pair)
            common = commonprefix(pair)  # noqa: RUF071 (these are no paths)
            starts = [common[: cut.end()] for cut in _CUT.finditer(common)]
            if prefix := next((s for s in starts[::-1] if _is_prefix(s, lines, shapes, index)), ""):
                found.setdefault(pair[0][len(prefix) :], set()).add(prefix)
    names = [
        own
        for own in found.values()
        if len(set(map(str.strip, own))) > 1 and not any(map(_IS_STAMPED.search, own))
    ]
    return set().union(*found.values()).difference(*names)


def _is_prefix(prefix: str, lines: list[str], shapes: list[str], index: int) -> bool:
    """Whether this start of the line at `index`, and of the one above, was put there by a log."""
    bare = prefix.rstrip(" ")
    outside = _INSIDE.sub("_", prefix).removesuffix(":: ").rstrip(" ")
    if _OF_CONTENT.search(outside) or _SETTING.search(bare) or not re.search(r"\w|^(//|>)", bare):
        return False
    upper, lower = shapes[index - 1][len(prefix) :], shapes[index][len(prefix) :]
    earlier = reversed(shapes[max(0, index - _NEAR) : index])
    # The line above those that have it: blank at the top of the text, and unknown if too far up.
    above = next((s for s in earlier if not s.startswith(prefix)), " " if index <= _NEAR else "")
    is_border = bare.endswith("|") and lower.endswith("| ") and not lower.startswith("|")
    if is_border or ("|" in bare and above.count("|") >= shapes[index].count("|")):
        return False  # a table's own left border, or the first columns of rows under a header
    is_closed, is_stamped = bool(_ENDS_AS_PREFIX.search(bare)), bool(_IS_STAMPED.search(bare))
    is_everywhere = above == " " and all(own.startswith(prefix) for own in shapes if own != " ")
    if _JSON.match(upper) and _JSON.match(lower):
        return is_closed or is_everywhere
    if _FIGURE.search(upper):
        # Among lines of results it stands before different names, and tells none of them apart.
        if not (_NAME.match(upper) and _NAME.match(lower)) or upper[:3] == lower[:3]:
            return False
        if is_stamped or not is_everywhere:
            return is_stamped and is_closed
        texts = re.findall(f"(?m)^ *({_as_regex(prefix)})", "\n".join(lines))
        return _only_counts(texts) or (is_closed and len(set(texts)) == 1)
    # A line without figures above one with them is a header, unless it is a row that failed.
    is_failure = _FAILURE.search(upper) and not (is_stamped or is_everywhere)
    if is_failure or not _FIGURE.search(lower) or _QUANTITY.fullmatch(lower):
        return False
    is_long = sum(own.startswith(prefix) for own in shapes[max(0, index - 3) : index + 3]) > 3
    return is_closed or is_everywhere or (is_long and (is_stamped or above == " "))


def _only_counts(prefixes: list[str]) -> bool:
    """Whether they number their lines, or give the time since 1970."""
    found = [re.fullmatch(r"\W*(\d{1,19})(?:\.\d+)?\W*", prefix) for prefix in prefixes]
    numbers = [each[1] for each in found if each]
    steps = {int(later) - int(earlier) for earlier, later in pairwise(numbers)}
    return all(found) and (steps == {1} or all(map(_EPOCH.fullmatch, numbers)))
