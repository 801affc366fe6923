"""The claim loop: claims and their leases, questions, receipts, reviews and approvals."""
