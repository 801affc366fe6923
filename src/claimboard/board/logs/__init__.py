"""What runners' commands said and did. Writing a log adds no event, tells no workflow and wakes nobody."""
