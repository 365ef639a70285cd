{{ uplift.union_step('dose_response', {
    'model': 'text', 'dose': 'double', 'effect': 'double', 'effect_se': 'double', 'effect_low': 'double', 'effect_high': 'double',
    'p_value': 'double', 'fitted_effect': 'double', 'marginal_effect': 'double', 'n_units': 'bigint', 'supported_share': 'double',
    'model_version': 'integer', 'built_at': 'timestamp',
}) }}
