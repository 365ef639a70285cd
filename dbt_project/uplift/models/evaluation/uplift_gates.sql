{{ uplift.rankings_view(uplift.sorted_group_effects_query('select * from metrics', 'select * from effects'), uplift.sorted_group_effects_columns()) }}
