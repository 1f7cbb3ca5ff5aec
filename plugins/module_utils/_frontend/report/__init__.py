"""The HTML report. It draws a forecast, and decides nothing."""
