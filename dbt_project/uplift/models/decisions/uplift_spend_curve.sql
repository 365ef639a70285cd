{{ uplift.union_step('spend_curve', {
    'point': 'integer', 'share_treated': 'double', 'spend': 'double',
    'effect': 'double', 'effect_low': 'double', 'effect_high': 'double',
    'profit': 'double', 'profit_low': 'double', 'profit_high': 'double',
    'is_expected_to_gain': 'boolean', 'is_peak': 'boolean', 'audience_units': 'bigint',
    'model': 'text', 'model_version': 'integer', 'built_at': 'timestamp',
}) }}
