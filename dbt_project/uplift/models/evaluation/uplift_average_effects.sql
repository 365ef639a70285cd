{{ uplift.comparisons_view('average', {'arm': 'text'}) }}
