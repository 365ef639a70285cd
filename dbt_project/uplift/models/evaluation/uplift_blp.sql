{{ uplift.rankings_view(uplift.best_linear_predictor_query(uplift.own_metrics(), 'select * from effects'), uplift.best_linear_predictor_columns()) }}
