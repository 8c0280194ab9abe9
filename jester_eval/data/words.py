"""The tokeniser of item texts."""

import unicodedata


def words(text: str) -> list[str]:
    """Lower-case, split on white space and strip all but letters. Combining marks stay with their letters."""
    kept = (char for char in text.lower() if char.isspace() or unicodedata.category(char)[0] in "LM")
    tokens = unicodedata.normalize("NFC", "".join(kept)).split()
    return [token for token in tokens if any(map(str.isalpha, token))]
