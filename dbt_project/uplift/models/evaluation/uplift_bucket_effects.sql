{{ uplift.rankings_view(uplift.bucket_effects_query('select * from effects'), uplift.bucket_effects_columns()) }}
