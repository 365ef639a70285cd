{{ uplift.union_step('limits') }}
