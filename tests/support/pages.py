"""The pages of the manual, taken apart into samples, links and anchors."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_NOTE = re.compile(r"<!--\s*sample:\s*(skip|file|exit|setup)\b,?\s*(\S.*?)\s*-->\s*", re.DOTALL)
_MISNAMED = {"py", "python3", "pycon", "bash", "shell", "zsh", "console"}


@dataclass(frozen=True, slots=True)
class Sample:
    line: int  # of the first line of its text, from 1
    language: str
    text: str
    skip: str | None = None  # the reason
    file: str | None = None
    exit: int = 0
    output: str | None = None


def samples(page: Path) -> list[Sample]:
    found: list[Sample] = []
    notes: dict[str, str] = {}
    for token in _parse(page):
        line = token.map[0] + 1 if token.map else 0
        if token.type == "html_block" and re.match(r"\s*<!--\s*sample\b", token.content):
            note = _NOTE.fullmatch(token.content.lstrip())
            assert note, f"{page.name}:{line}: expected skip, file, exit or setup, and its text"
            if note[1] == "setup":
                found.append(Sample(line + 1, "python", note[2]))
            else:
                notes[note[1]] = note[2]
        elif token.type == "fence":
            language = token.info.partition(" ")[0]
            assert language not in _MISNAMED, f"{page.name}:{line}: mark it as python or sh"
            if language == "output":
                found[-1] = replace(found[-1], output=token.content)
            elif language in ("python", "sh") or "file" in notes:
                skip, file, code = notes.get("skip"), notes.get("file"), int(notes.get("exit", 0))
                found.append(Sample(line + 1, language, token.content, skip, file, code))
            notes = {}
        else:
            assert not notes, f"{page.name}:{line}: a sample's note must come just before it"
    return found


def links(page: Path) -> Iterator[str]:
    """Give the target of each link and picture, in Markdown or HTML."""
    for block in _parse(page):
        for token in block, *(block.children or ()):
            if token.type in ("link_open", "image"):
                yield str(token.attrs.get("href", token.attrs.get("src")))
            elif token.type in ("html_block", "html_inline"):
                yield from re.findall(r'\b(?:href|src|srcset)="([^"]+)"', token.content)


def anchors(page: Path) -> Iterator[str]:
    """Give the anchor that GitHub makes of each heading."""
    tokens, seen = _parse(page), Counter[str]()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(part.content for part in tokens[index + 1].children or ())
            slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def _parse(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
