"""An address as a QR code."""

import io


def as_picture(address: str) -> str:
    """A `data:` address."""
    import segno

    return segno.make_qr(address).svg_data_uri(scale=5, light="white")


def as_text(address: str) -> str:
    """For a terminal with a dark background."""
    import segno

    drawn = io.StringIO()
    segno.make_qr(address).terminal(drawn, border=2, compact=True)
    return drawn.getvalue()
