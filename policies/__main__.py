from cpln_components.policy_pack import serve

serve()
