"""The methods of `Table` that change something, in one base class for each job."""
