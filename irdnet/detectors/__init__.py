"""The model contract, and every detector behind it."""
