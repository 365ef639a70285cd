"""Judging rankings of units by the effect that an experiment measured along them.

A *ranking* is one score, judged for one treated arm on one set of units; an integer names it in every table here.

    units -> blocks -> totals -> range sums -> effects -> curve, buckets
                   \\-> influences -> areas -> metrics, paired differences
"""
