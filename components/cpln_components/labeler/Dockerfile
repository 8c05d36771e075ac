# For LabelerController(image=...). Build it with this folder as the context.
FROM python:3.12-slim
ENV PYTHONPATH=/app PYTHONDONTWRITEBYTECODE=1
COPY requirements.txt /app/labeler/
RUN python -m pip install --no-cache-dir --require-hashes --only-binary=:all: -r /app/labeler/requirements.txt
COPY *.py /app/labeler/
USER 65532:65532
ENTRYPOINT ["python", "-m", "labeler"]
