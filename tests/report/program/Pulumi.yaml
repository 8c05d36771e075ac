name: report
runtime: python
