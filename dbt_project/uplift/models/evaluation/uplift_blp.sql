{{ uplift.rankings_view(uplift.best_linear_predictor_query('select * from metrics', 'select * from effects'), uplift.best_linear_predictor_columns()) }}
