{{ uplift.union_step('decisions', uplift.decision_columns()) }}
