"""The pages and routes of mail and drafts."""
