"""What the characters of Word's symbol fonts mean. Their codes say nothing without the font."""

UNKNOWN = "\ufffd"

# Each text begins at its code.
_SYMBOL = {
    0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?",
    0x40: "≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_",
    0x60: "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
    0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵",
    0xC0: "ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓",
    0xE0: "◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪",
    0xF1: "⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
}
# Those that AutoCorrect, bullets and tick boxes use.
_WINGDINGS = {0x20: " ", 0x4A: "☺😐☹", 0x6C: "●❍■□", 0xA7: "▪☐", 0xDF: "←→↑↓", 0xFB: "✗✓☒☑"}
_FONTS = {
    font: {code: each for start, text in rows.items() for code, each in enumerate(text, start)}
    for font, rows in (("symbol", _SYMBOL), ("wingdings", _WINGDINGS))
}


def is_private(character: str) -> bool:
    return "\uf000" <= character <= "\uf0ff"


def meaning(character: str, font: str) -> str:
    """Word stores such a character as its plain code, or as that code in the page U+F0xx."""
    page, code = divmod(ord(character), 0x100)
    font = font.lower()
    if is_private(character) and font:
        return _FONTS.get(font, {}).get(code, UNKNOWN)
    return _FONTS.get(font, {}).get(code, character) if page == 0 else character
