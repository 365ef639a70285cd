{{ uplift.effects_view('average', 'arm') }}
