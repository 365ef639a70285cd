{{ uplift.union_step('clan') }}
