"""Names, which are any bytes, as text for a label or a screen."""


def as_text(name: bytes) -> str:
    r"""Return printable text that differs for every name.

    Printable UTF-8 stays as it is, a backslash is doubled, and any other byte becomes \xNN.
    """
    text = name.decode(errors="surrogateescape").replace("\\", "\\\\")
    return text if text.isprintable() else "".join(map(_spell, text))


def _spell(character: str) -> str:
    if character.isprintable():
        return character
    return "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))
