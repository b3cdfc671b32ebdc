"""The HTML report and its components: sections, tables, charts and number formats."""
