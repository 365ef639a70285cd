{{ uplift.union_step('history', uplift.history_columns()) }}
