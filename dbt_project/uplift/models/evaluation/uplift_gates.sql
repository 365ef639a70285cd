{{ uplift.rankings_view(uplift.sorted_group_effects_query(uplift.own_metrics(), 'select * from effects'), uplift.sorted_group_effects_columns()) }}
