select *
from ({{ uplift.union_step('dose_grid', {
    'model': 'text', 'unit_id': 'text', 'round': 'text', 'split': 'text', 'dose': 'double', 'effect': 'double',
    'marginal_effect': 'double', 'probability': 'double', 'is_supported': 'boolean', 'model_version': 'integer', 'built_at': 'timestamp',
}) }}
) as effects
where split <> 'final'
