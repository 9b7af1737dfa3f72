"""From records to scores, verdicts, tables and figures. Nothing here imports torch."""
