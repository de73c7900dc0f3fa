"""The verbs that people type, and the tool calls that they stand for.

Listing them must work on Python 3.9 and with no package installed.
"""
