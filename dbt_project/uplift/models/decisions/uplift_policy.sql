{{ uplift.union_step('policy', {
    'policy': 'text', 'kind': 'text', 'arm': 'text', 'share_treated': 'double', 'cost_per_unit': 'double',
    'effect_per_unit': 'double', 'effect_per_unit_low': 'double', 'effect_per_unit_high': 'double',
    'profit_per_unit': 'double', 'profit_per_unit_low': 'double', 'profit_per_unit_high': 'double',
    'best_blanket': 'text', 'advantage_per_unit': 'double', 'advantage_per_unit_low': 'double', 'advantage_per_unit_high': 'double',
    'is_within_limits': 'boolean', 'kept_share': 'double', 'is_recommended': 'boolean', 'recommendation': 'text', 'rule_sql': 'text',
    'robustness_value': 'double', 'effect_shift': 'double', 'profit_shift': 'double',
    'n_units': 'bigint', 'audience_units': 'bigint', 'model': 'text', 'model_version': 'integer', 'built_at': 'timestamp',
}) }}
