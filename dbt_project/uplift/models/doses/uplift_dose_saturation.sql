{{ uplift.union_step('dose_saturation', {
    'unit_id': 'text', 'saturation_dose': 'double', 'ceiling': 'double', 'is_saturated': 'boolean', 'best_dose': 'double',
    'best_effect': 'double', 'best_cost': 'double', 'model_version': 'integer', 'built_at': 'timestamp',
}) }}
