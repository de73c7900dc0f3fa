"""Front ends, which run tools by name and have no rules of their own."""
