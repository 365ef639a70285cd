{{ uplift.rankings_view(uplift.gain_curve_query('select * from effects'), uplift.gain_curve_columns()) }}
