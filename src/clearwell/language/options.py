"""The page's field for each of the commands' options. A message names either as `{--sheet}`."""

# Translated in the context "field".
FIELDS = {
    "--time": "Time column",
    "--sheet": "Sheet",
    "--header": "Row of names",
    "--encoding": "Text encoding",
    "--timezone": "Time zone",
    "--day-first": "Day first",
    "--month-first": "Month first",
    "--year": "Year",
    "--exclude": "Leave out",
    "--same": "Join a renamed column",
    "--target": "What to predict",
    "--inputs": "Inputs",
    "--ahead": "Known ahead",
    "--effect": "Effect",
    "--price": "Price",
    "--delay": "A result takes",
    "--horizon": "How far ahead",
    "--composite": "Composite sample ends at",
    "--every": "Average over",
    "--limit": "Upper limit",
    "--floor": "Lower limit",
    "--for": "Held for",
    "--model": "Method",
    "--set": "The method's settings",
}
