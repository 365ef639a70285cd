select * from ({{ uplift.all_model_facts() }}) as facts
where kind in ('chosen', 'weight', 'term', 'rule', 'coefficient', 'sample')
