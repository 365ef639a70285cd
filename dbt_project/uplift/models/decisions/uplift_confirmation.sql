{{ uplift.union_step('confirmation') }}
