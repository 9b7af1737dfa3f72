"""What models read: normalised text, frozen encoder vectors and rewrites."""
