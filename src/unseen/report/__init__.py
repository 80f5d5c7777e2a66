"""Results in words. A result's module words it once, as a `Page` of blocks, which `terminal` and `html` draw.

To add a result, write a module with a `page(result, ...)`; `shift.py` is a short one. A command prints it with
`show(page(result))`, and writes it with `report.write(page(result, report.privacy))`.
"""
