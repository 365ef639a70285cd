-- Which checks did not pass, and why? Alert on the status 'fail'.
select experiment, status, check_name, detail, built_at
from uplift_checks
where status <> 'pass'
order by status, experiment, check_name
