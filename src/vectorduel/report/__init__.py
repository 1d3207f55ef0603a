"""All rendering: the terminal, HTML pages, Markdown, figures and CSV files."""
