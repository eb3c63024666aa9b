-- Every page asks for these. Those about approvals are no banners, so they pile up unseen.
CREATE INDEX notifications_for_banners ON notifications (id) WHERE NOT seen AND kind != 'approval';
